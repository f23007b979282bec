"""Names that need no introduction. Those that are also everyday words or well-known products are left out."""

GIVEN_NAMES = """
Aaron Abdul Abdullah Abigail Adam Adrian Ahmad Ahmed Aiden Aisha Akira Alan Albert Alberto Alejandro Alex Alexander
Alexandra Alexei Ali Alice Alicia Alison Amanda Amelia Amina Amir Amit Amy Ana Ananya Anders Andre Andrea Andreas Andrei
Andrew Andy Angela Anil Anita Anja Ann Anna Anne Anthony Antonio Arjun Arthur Arun Ashley Ava Ayesha Barbara Barry
Beatriz Becky Ben Benjamin Beth Betty Bilal Bob Brandon Brenda Brian Bruce Bruno Caitlin Callum Cameron Camila Carl
Carla Carlos Carmen Carol Caroline Catherine Charles Charlie Charlotte Chloe Chris Christian Christina Christine
Christopher Claire Clara Claudia Colin Connor Craig Cynthia Dan Daniel Daniela Danny Darren Dave David Debbie Deborah
Deepak Denise Dennis Derek Diana Diane Diego Dmitri Donald Donna Dorothy Douglas Dylan Eduardo Edward Elaine Eleanor
Elena Elizabeth Ella Ellen Emily Emma Eric Erik Erin Ethan Eva Evelyn Fatima Felix Fernando Fiona Francesca Francesco
Francisco Fred Gabriel Gabriela Gareth Gary Gemma George Giovanni Giulia Giuseppe Gloria Gordon Graham Greg Gregory
Hannah Hans Harry Haruto Hassan Heather Helen Henry Hiroshi Hussein Ian Ibrahim Igor Imran Ines Ingrid Irene Irina Isaac
Isabel Isabella Ivan Jacob Jacqueline Jake James Jamie Jane Janet Jason Javier Jeff Jeffrey Jennifer Jenny Jeremy Jerry
Jessica Jill Jim Joan Joanna Joanne Joe Johan John Jonas Jonathan Jorge Jose José Joseph Josh Joshua Joyce Juan Judith
Judy Julia Julian Julie Justin Karen Karim Karl Katarzyna Kate Katherine Kathleen Katie Keith Kelly Kenji Kenneth Kevin
Khalid Kim Kimberly Klaus Kofi Kwame Kyle Lars Larry Laura Lauren Layla Leah Leila Lena Liam Linda Lisa Liz Louis Louise
Luca Lucas Lucia Lucy Luis Lukas Luke Madison Mahmoud Manuel Marco Marcus Margaret Maria María Marie Mario Marta Martha
Martin Mary Maryam Mateo Matt Matteo Matthew Megan Mehmet Melanie Melissa Mia Michael Michelle Miguel Mike Mohamed
Mohammad Mohammed Monica Muhammad Mustafa Nadia Nancy Naomi Natalia Natalie Natasha Nathan Neha Neil Nicholas Nick
Nicola Nicole Nikhil Nina Noah Nora Olga Oliver Olivia Omar Oscar Owen Pablo Pamela Patricia Patrick Paul Paula Pedro
Pete Peter Phil Philip Pierre Piotr Pooja Priya Rachel Rafael Rahul Raj Rajesh Ravi Raymond Rebecca Ricardo Richard Rita
Rob Robert Roberto Roger Rohan Ronald Rosa Ruth Ryan Sally Sam Samantha Samir Samuel Sandra Sanjay Sara Sarah Scott Sean
Sebastian Sergei Sergio Sharon Shirley Simon Sofia Sophia Sophie Stefan Stephanie Stephen Steve Steven Stuart Sue Sunil
Suresh Susan Sven Svetlana Takashi Tanya Tariq Tatiana Teresa Terry Thomas Tim Timothy Tina Todd Tom Tomasz Tony Tracy
Tyler Valentina Valerie Vanessa Victor Vijay Vikram Vincent Vladimir Walter Wayne Wendy William Yasmin Yuki Yusuf
Zachary Zainab Zoe
"""
SURNAMES = """
Adams Ahmed Ali Allen Anderson Andersson Bailey Campbell Carter Chan Chang Chen Choi Clark Clarke Cohen Collins Costa
Davies Davis Diaz Dubois Edwards Evans Fernandez Fischer Garcia García Gomez Gonzalez Gupta Hansen Harris Hernandez
Hoffmann Huang Hughes Hussain Ivanov Jackson Jensen Johnson Jones Kaur Kelly Khan Kim Kowalski Kumar Lee Lewis Li Lin
Liu Lopez Martin Martinez Meyer Miller Mitchell Moore Morgan Morris Mueller Müller Murphy Nguyen Novak Nowak O'Brien
O'Connor Patel Pereira Perez Petrov Phillips Rahman Ramirez Reddy Roberts Robinson Rodriguez Rossi Sanchez Santos Sato
Schmidt Shah Sharma Silva Singh Smith Stewart Sullivan Tanaka Taylor Thompson Torres Tran Walker Walsh Wang Watson
Williams Wilson Wong Wright Wu Yamamoto Yang Yilmaz Zhang Zhao Zhou
"""
CHINESE_SURNAMES = (
    "王李张刘陈杨赵吴徐孙朱胡郭罗郑梁宋唐韩邓冯曹彭肖董潘袁蔡蒋杜魏苏吕丁卢姚沈姜崔谭汪廖贾邹熊孟秦邱侯尹薛闫郝龚邵黄林"
)
CHINESE_GIVEN = (
    "伟芳娜敏静丽强磊军洋勇艳杰娟涛明超秀霞平刚桂英华玉萍玲芬燕彬鹏辉斌宇浩凯健俊"
    "帆婷雪慧莉琳颖倩丹晶欣怡佳建国志晓海峰波龙鑫博涵轩梓子雨思嘉婉瑶琪璐梅兰凤荣珍"
)
