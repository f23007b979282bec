"""Well-known places and employers. They settle wordings that fit other things too, as "I joined Intel" does."""

from bethink.text.patterns import any_of

CHINESE_PLACE = any_of(
    """北京 上海 天津 重庆 河北 山西 辽宁 吉林 黑龙江 江苏 浙江 安徽 福建 江西 山东 河南 湖北 湖南 广东 海南
    四川 贵州 云南 陕西 甘肃 青海 台湾 内蒙古 广西 西藏 宁夏 新疆 香港 澳门 东北 广州 深圳 成都 杭州 武汉
    西安 南京 长沙 沈阳 青岛 济南 大连 厦门 合肥 昆明 哈尔滨 长春 南昌 南宁 贵阳 太原 石家庄 宁波 无锡 佛山
    东莞 珠海 汕头 烟台 台北 台中 台南 高雄 海口 三亚 拉萨 银川 西宁 大理 桂林 呼和浩特 乌鲁木齐 包头 大同
    [苏郑福兰温常徐扬泰泉惠柳赣湖台漳沧德荆泸锦潮]州 [洛绵襄咸岳衡德南安信揭]阳 唐山 保定 邯郸 廊坊 秦皇岛
    南通 昆山 盐城 镇江 连云港 嘉兴 绍兴 金华 义乌 芜湖 九江 潍坊 淄博 威海 临沂 济宁 开封 宜昌 株洲 湘潭 中山
    江门 湛江 北海 宜宾 乐山 南充 遵义 丽江 宝鸡 大庆 鞍山 新竹 新北 桃园 新加坡 东京 大阪 首尔 曼谷 伦敦 巴黎
    柏林 纽约 洛杉矶 旧金山 西雅图 多伦多 温哥华 悉尼 墨尔本 [美英德法韩泰]国 日本 加拿大 澳洲 澳大利亚 新西兰"""
)
CHINESE_EMPLOYER = any_of(
    """华为 腾讯 阿里 阿里巴巴 蚂蚁 百度 字节 字节跳动 美团 京东 小米 网易 拼多多 快手 滴滴 携程 小红书 大疆 联想
    中兴 比亚迪 蔚来 小鹏 宁德时代 海尔 美的 格力 顺丰 万科 平安 富士康 台积电 国家电网 中石[油化] [工农建中招]行
    中国(?:移动|联通|电信) 微软 谷歌 亚马逊 特斯拉 英特尔 西门子 德勤 普华永道 毕马威 安永 oppo vivo"""
)
ENGLISH_EMPLOYER = any_of(
    """google microsoft apple amazon meta ibm intel nvidia oracle salesforce adobe cisco stripe shopify tesla airbus
    boeing siemens bosch samsung sony nokia deloitte pwc kpmg accenture mckinsey pfizer unilever goldman_sachs"""
)
